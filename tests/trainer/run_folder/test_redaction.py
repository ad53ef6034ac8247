import pytest

from kuberl_api.experiment import Spec
from kuberl_trainer.run_folder.redaction import HIDDEN, redacted
from tests.support.training import spec_of


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ({"db": "postgres://me:p@ss/w@db:5432/prices"}, {"db": "postgres://db:5432/prices"}),
        ({"data": ["s3://bucket/a.csv?X-Amz-Signature=s"]}, {"data": ["s3://bucket/a.csv"]}),
        ({"note": "see https://chat.example/hooks/s3cret now"}, {"note": "see https://chat.example/... now"}),
        ({"api_key": "s", "credentials": {"user": "s"}}, {"api_key": HIDDEN, "credentials": {"user": HIDDEN}}),
        ({"key": "position", "tokenizer": "bytes", "max_tokens": 5}, None),
    ],
)
def test_secrets_in_arguments_are_taken_out(given, shown):
    assert redacted({"environment": {"kwargs": given}}) == {"environment": {"kwargs": shown or given}}


def test_a_redacted_spec_is_valid_and_has_no_variables():
    store = "{s3: {endpoint: minio, bucket: runs, credentialsSecret: keys}}"
    spec = spec_of(dataStore=store, env="[{name: A, value: b}]", tracking="{mlflow: {uri: 'http://ml/path'}}")

    assert Spec.model_validate(redacted(spec.to_json())) == spec_of(dataStore=store)
