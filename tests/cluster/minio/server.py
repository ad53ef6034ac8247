"""MinIO in a test's namespace, with TLS from a private CA and its data on a claim."""

import secrets
import shutil
import subprocess
from pathlib import Path

from tests.cluster.manifests import claim, core_object, pod_on_claim
from tests.support.programs import conda_program
from tests.support.servers import MINIO_PACKAGE

USER = "kuberl-test-user"
_SERVE = "mkdir -p /data/minio/runs && exec minio server --quiet --certs-dir /tmp/certs /data/minio"


def image_folder(scratch):
    (folder := scratch / "minio-image").mkdir()
    shutil.copy2(conda_program("minio", MINIO_PACKAGE), folder)
    shutil.copy(Path(__file__).parent / "Dockerfile", folder)
    return folder


class Minio:
    def __init__(self, namespace, image, scratch, node=None):
        self._namespace, self._image = namespace, image
        self._place = {"nodeSelector": {"kubernetes.io/hostname": node}} if node else {}
        self.password = secrets.token_hex(12)
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=minio"
        request += " -addext subjectAltName=DNS:minio -keyout private.key -out public.crt"
        subprocess.run(["openssl", *request.split()], cwd=scratch, check=True, capture_output=True)
        files = {name: (scratch / name).read_text() for name in ("private.key", "public.crt")}
        namespace.apply(
            claim("minio"),
            core_object("Secret", "minio-tls", stringData=files),
            core_object("Secret", "s3-ca", stringData={"ca.crt": files["public.crt"]}),
            keys("s3-keys", self.password),
            core_object("Service", "minio", spec={"selector": {"app": "minio"}, "ports": [{"port": 9000}]}),
        )
        self.start()

    def store(self, credentials="s3-keys"):
        s3 = {"endpoint": "minio:9000", "bucket": "runs", "credentialsSecret": credentials, "caSecret": "s3-ca"}
        return {"s3": s3}

    def start(self):
        pod = pod_on_claim("minio", self._image, "minio", ["sh", "-c", _SERVE])
        pod["metadata"]["labels"] = {"app": "minio"}
        pod["spec"] |= self._place
        pod["spec"]["securityContext"] |= {"runAsUser": 1000, "fsGroup": 1000}
        pod["spec"]["volumes"] += [
            {"name": "certs", "emptyDir": {}},
            {"name": "tls", "secret": {"secretName": "minio-tls"}},
        ]
        variables = {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": self.password, "HOME": "/tmp"}
        variables |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
        files = ("private.key", "public.crt")
        pod["spec"]["containers"][0] |= {
            "env": [{"name": name, "value": value} for name, value in variables.items()],
            "volumeMounts": [
                {"name": "data", "mountPath": "/data"},
                {"name": "certs", "mountPath": "/tmp/certs"},
                *({"name": "tls", "mountPath": f"/tmp/certs/{name}", "subPath": name} for name in files),
            ],
        }
        self._namespace.apply(pod)

    def stop(self):
        self._namespace.kubectl("delete", "pod/minio", "--grace-period=1")


def keys(name, password):
    return core_object("Secret", name, stringData={"AWS_ACCESS_KEY_ID": USER, "AWS_SECRET_ACCESS_KEY": password})
