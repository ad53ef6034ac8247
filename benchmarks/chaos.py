"""`make chaos`: 34 faults for each seed, on two nodes, and the time to recover from each kind. Usage: [SEED]...

It needs what the cluster tests need, and writes benchmarks/results/chaos.json.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.common import ROOT, print_table, read_results, spread, write_results
from tests.cluster import local_lab
from tests.cluster.chaos.faults import MIX
from tests.cluster.chaos.storm import Recovery, storm
from tests.cluster.kubectl import Cluster
from tests.cluster.minio.server import image_folder
from tests.cluster.release import Release


def main(seeds: list[int]) -> None:
    if obstacle := local_lab.obstacle():
        sys.exit(f"This machine cannot host the cluster: {obstacle}.")
    results = read_results("chaos")
    with local_lab.running(local_lab.KEEP, nodes=2), tempfile.TemporaryDirectory() as scratch:
        cluster = Cluster(local_lab.KUBECONFIG, Path(scratch), prefix=local_lab.PREFIX)
        images = [local_lab.build_image(f"kuberl-{role}", ROOT, "--target", role) for role in ("operator", "trainer")]
        minio = local_lab.build_image("kuberl-minio", image_folder(Path(scratch)))
        for seed in seeds:
            release, namespace = Release.fresh(cluster, *images), cluster.new_namespace()
            folder, kinds = Path(tempfile.mkdtemp(dir=scratch)), list(Counter(MIX).elements())
            try:
                results[f"seed {seed}"] = storm(namespace, release, minio, folder, seed, kinds)
            except Exception:
                print(namespace.diagnosis(), release.namespace.diagnosis(), sep="\n")
                raise
            namespace.delete()
            write_results("chaos", results)

    recoveries = [Recovery(*entry) for entries in results.values() for entry in entries]
    rows = []
    for kind in MIX:
        _, seconds, pauses = zip(*(recovery for recovery in recoveries if recovery.fault == kind.__name__), strict=True)
        rows.append([kind.__name__.replace("_", " ").capitalize(), len(seconds), spread(pauses), spread(seconds)])
    print_table(["Fault", "Times", "Training pauses for, s", "All is whole after, s"], rows)


main([int(word) for word in sys.argv[1:]] or [0, 1, 2])
