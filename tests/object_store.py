"""An S3-compatible server on loopback: SeaweedFS, which checks every request's signature."""

import json
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from servers import free_port, running, wait_until

from basketlift.engine.arrow_storage import ArrowStorage
from basketlift.engine.s3 import S3Access, s3_system


@dataclass
class ObjectStore:
    port: int
    bucket = "warehouse"
    key = "analyst"
    secret = "pl4nted/s3+s3cret"

    @property
    def settings(self):
        """Hadoop's, with no provider that would ask a machine's metadata."""
        return {
            "fs.s3a.endpoint": f"http://127.0.0.1:{self.port}",
            "fs.s3a.endpoint.region": "us-east-1",
            "fs.s3a.path.style.access": "true",
            "fs.s3a.aws.credentials.provider": (
                "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider"
            ),
            "fs.s3a.access.key": self.key,
            "fs.s3a.secret.key": self.secret,
            "fs.s3a.attempts.maximum": "1",
        }

    @property
    def spark_settings(self):
        return {f"spark.hadoop.{key}": value for key, value in self.settings.items()}

    @property
    def storage(self):
        return ArrowStorage(S3Access.of(self.bucket, self.settings.get))

    def fetch(self, folder, target):
        for found in self.storage.find(folder, "**/*"):
            if not found.is_folder:
                file = target / found.location.removeprefix(f"{folder}/")
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(self.storage.read(found.location))


@contextmanager
def s3_server(weed, folder):
    store = ObjectStore(free_port())
    credentials = [{"accessKey": store.key, "secretKey": store.secret}]
    identity = {"name": store.key, "credentials": credentials, "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = {
        **{"dir": folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false"},
        **{f"{part}.port": free_port() for part in ("master", "volume", "filer")},
        **{f"{part}.port.grpc": free_port() for part in ("master", "volume", "filer", "s3")},
        **{"s3": "true", "s3.port": store.port, "s3.port.iceberg": 0, "s3.config": "s3.json"},
        **{"s3.localSocket": "s3.sock", "filer.localSocket": "filer.sock"},
        **{"master.volumeSizeLimitMB": 64, "volume.max": 100, "volume.minFreeSpace": 0},
    }
    command = [weed, "server", *(f"-{key}={value}" for key, value in options.items())]

    def takes_a_file():
        with suppress(OSError):  # The first file also makes the bucket.
            with s3_system(store.storage.s3).open_output_stream(f"{store.bucket}/first") as file:
                file.write(b"1")
            return True

    with running(command, folder / "s3.log", store.port, cwd=folder):
        wait_until(takes_a_file, 60, 0.5)
        yield store
