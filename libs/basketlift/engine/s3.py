"""The way into an S3 bucket, taken from the settings that Spark uses for it."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

from pyarrow.fs import AwsStandardS3RetryStrategy, S3FileSystem, resolve_s3_region

_ADDRESS = re.compile(r"s3[an]?://(([^/]*).*)", re.DOTALL)
_REGION_OF_HOST = re.compile(r"[.-]([a-z]{2}(?:-[a-z]+)+-\d)\.(?:vpce\.)?amazonaws\.com")
# Keys in the settings, and the sources that Arrow looks at by itself.
_KNOWN_PROVIDER = re.compile(
    "Simple|Temporary|Anonymous|Default|EnvironmentVariable|Profile|(IAM)?Instance|Container"
    "|WebIdentity"
)
_ATTEMPTS, _CONNECT_SECONDS, _SILENT_SECONDS = 5, 30, 60


def bucket_of(location: str) -> str | None:
    found = _ADDRESS.fullmatch(location)
    return found[2] if found else None


@dataclass(frozen=True)
class S3Access:
    """Small enough to travel with each task. Without keys, Arrow looks in AWS's usual places."""

    endpoint: str | None
    region: str
    is_path_style: bool
    attempts: int
    providers: tuple[str, ...]
    access_key: str | None = field(repr=False)
    secret_key: str | None = field(repr=False)
    session_token: str | None = field(repr=False)

    @classmethod
    def of(cls, bucket: str, hadoop_setting: Callable[[str], str | None]) -> "S3Access":
        """A bucket's own settings outrank the general ones, and those the environment."""

        def setting(name: str, *variables: str) -> str | None:
            keys = f"fs.s3a.bucket.{bucket}.{name}", f"fs.s3a.{name}"
            values = [*map(hadoop_setting, keys), *map(os.environ.get, variables)]
            return next((value.strip() for value in values if value and value.strip()), None)

        endpoint = setting("endpoint", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
        if endpoint and endpoint.endswith("s3.amazonaws.com"):
            endpoint = None  # This one stands for every region.
        if endpoint and "://" not in endpoint:
            is_plain = (setting("connection.ssl.enabled") or "").lower() == "false"
            endpoint = f"{'http' if is_plain else 'https'}://{endpoint}"
        providers = (setting("aws.credentials.provider") or "").replace(",", " ").split()
        return cls(
            endpoint=endpoint,
            region=setting("endpoint.region") or _region(bucket, endpoint),
            is_path_style=(setting("path.style.access") or "").lower() == "true",
            attempts=max(int(setting("attempts.maximum") or _ATTEMPTS), 1),
            providers=tuple(name.rpartition(".")[2] for name in providers),
            access_key=setting("access.key"),
            secret_key=setting("secret.key"),
            session_token=setting("session.token"),
        )

    @property
    def needs_java(self) -> bool:
        """Whether Spark gets its credentials in a way that Arrow cannot follow."""
        return not all(map(_KNOWN_PROVIDER.match, self.providers))


def _region(bucket: str, endpoint: str | None) -> str:
    if endpoint is None:
        return str(resolve_s3_region(bucket))
    named = _REGION_OF_HOST.search(endpoint)
    return named[1] if named else os.environ.get("AWS_REGION", "us-east-1")


@lru_cache(maxsize=16)
def s3_system(access: S3Access) -> S3FileSystem:
    keys: dict[str, object] = {}
    if access.providers and access.providers[0].startswith("Anonymous"):
        keys = {"anonymous": True}
    elif access.access_key and access.secret_key:
        keys = {"access_key": access.access_key, "secret_key": access.secret_key}
        keys["session_token"] = access.session_token
    scheme, _, host = (access.endpoint or "https://").partition("://")
    return S3FileSystem(
        region=access.region,
        scheme=scheme,
        endpoint_override=host.rstrip("/") or None,
        force_virtual_addressing=not access.is_path_style,
        connect_timeout=_CONNECT_SECONDS,
        request_timeout=_SILENT_SECONDS,
        retry_strategy=AwsStandardS3RetryStrategy(max_attempts=access.attempts),
        **keys,
    )
