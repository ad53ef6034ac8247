import pytest

from kuberl_api.errors import InputError
from kuberl_trainer.core.episodes import Episode
from kuberl_trainer.run_folder import episode_history
from kuberl_trainer.run_folder.episode_history import EpisodeRecord, read_episodes


def play(scribe, steps, total, returns, checkpoint=True):
    """Each episode's length is its place in the batch."""
    episodes = [Episode(value, place, {}) for place, value in enumerate(returns, 1)]
    if record := EpisodeRecord.of(episodes, steps, total):
        scribe.writer.add_episodes(record)
    scribe.reach(steps, checkpoint)


def test_episodes_that_a_lost_attempt_played_after_its_checkpoint_are_left_out(store, scribe):
    lost = scribe(store)
    play(lost, 10, 2, [0.1, 0.2])
    play(lost, 20, 5, [-1, -1, -1], checkpoint=False)
    resumed = scribe(store)
    play(resumed, 20, 2, [])
    play(resumed, 30, 3, [1 / 3])
    assert [tuple(row.values()) for row in read_episodes(store)] == [
        (10, 1, 0.1, 1),
        (10, 2, 0.2, 2),
        (30, 3, 1 / 3, 1),
    ]


def test_past_the_limit_each_doubling_of_the_episodes_adds_half_as_many_and_they_keep_their_numbers(
    store, scribe, monkeypatch
):
    monkeypatch.setattr(episode_history, "ALL_EPISODES_UP_TO", 100)
    trainer = scribe(store)
    for total in range(5, 3201, 5):
        episodes = [Episode(number, 1, {}) for number in range(total - 4, total + 1)]
        if record := EpisodeRecord.of(episodes, total, total):
            trainer.writer.add_episodes(record)
    trainer.reach(3200)
    rows = list(read_episodes(store))
    assert [row["episode"] for row in rows[:103]] == [*range(1, 101), 102, 104, 106]
    assert len(rows) == 100 + 5 * 50
    assert all(row["episodeReturn"] == row["episode"] for row in rows)


@pytest.mark.parametrize("text", ['{"steps":1', "[]", '{"steps":1,"first":1,"every":1,"returns":[1],"lengths":[]}'])
def test_a_damaged_file_is_named(store, scribe, text):
    key = f"metrics/episodes/{scribe(store).attempt.name}-000001.jsonl"
    store.put(key, text.encode())
    with pytest.raises(InputError, match=f"{key} is missing or damaged"):
        list(read_episodes(store))
