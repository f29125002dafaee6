"""S3 through s3fs, with the AWS settings. A fault of one object is an `OSError`, and any other an `AffordexError`."""

import contextlib
import errno
import functools
import os
import re
import zlib
from collections.abc import AsyncIterator, Iterator
from typing import Any, NoReturn
from urllib.parse import urlsplit

from ..domain.errors import AffordexError

try:
    import aiohttp
    from aiobotocore.session import AioSession
    from botocore.exceptions import BotoCoreError, ClientError
    from fsspec.asyn import sync
    from s3fs import S3FileSystem
    from upath import UPath
    from upath._chain import FSSpecChainParser
except ImportError:
    raise AffordexError("S3 needs an extra: pip install 'affordex[s3]'") from None

DEFAULT_REGION = "us-east-1"
PATIENCE = {"read_timeout": 60, "retries": {"mode": "standard", "total_max_attempts": 3}, "max_pool_connections": 32}
BAD_CREDENTIALS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken")
OBJECT_ERRORS = {
    403: (errno.EACCES, "access to it is denied"),
    404: (errno.ENOENT, "there is no such object"),
    412: (errno.EEXIST, "the object exists"),
}
# fsspec would read `::` in a key as a chain of file systems.
UNCHAINED = FSSpecChainParser()
UNCHAINED.link = "\0"

_regions: dict[str, str] = {}


def path(url: str) -> UPath:
    """Makes no request, and needs no credentials yet."""
    bucket_and_key(url)
    return UPath(url, chain_parser=UNCHAINED, **_options())


def files() -> Any:
    return S3FileSystem(**_options())


def bucket_and_key(url: str) -> tuple[str, str]:
    bucket, _, key = url.removeprefix("s3://").partition("/")
    if not re.fullmatch(r"[\w.-]{1,255}", bucket, re.ASCII):
        raise AffordexError(f"{bucket!r} cannot be a bucket's name. Write s3://BUCKET/FOLDER.")
    return bucket, key


def read(url: str, start: int | None = None, end: int | None = None) -> bytes:
    if not bucket_and_key(url)[1]:
        raise FileNotFoundError(errno.ENOENT, "it is a bucket, not an object", url)
    try:
        return files().cat_file(url, start=start, end=end)
    except (BotoCoreError, aiohttp.ClientError, TimeoutError) as error:
        _unreachable(files().s3.meta.endpoint_url, error)


def head(url: str) -> tuple[int, int] | None:
    """An object's size and `mtime_ns`. A bucket has none."""
    bucket, key = bucket_and_key(url)
    found = key and files().call_s3("head_object", Bucket=bucket, Key=key)
    return (found["ContentLength"], _mtime_ns(found)) if found else None


def objects(url: str, after: str = "") -> Iterator[tuple[str, int, int]]:
    """The name, size and `mtime_ns` of everything under a folder. s3fs' own listing cannot start `after` a name."""
    bucket, key = bucket_and_key(url)
    prefix = key and f"{key}/"
    start = {"StartAfter": prefix + after} if after else {}
    while True:
        page = files().call_s3("list_objects_v2", Bucket=bucket, Prefix=prefix, **start)
        for found in page.get("Contents", ()):
            if not found["Key"].endswith("/"):
                yield found["Key"].removeprefix(prefix), found["Size"], _mtime_ns(found)
        if not page.get("IsTruncated"):
            return
        start["ContinuationToken"] = page["NextContinuationToken"]


def storage_options(url: str) -> dict[str, str]:
    """For delta-rs and Polars. Given all of these, neither looks for a setting at a metadata address."""
    system, bucket = files(), bucket_and_key(url)[0]
    endpoint, region = system.s3.meta.endpoint_url, system.s3.meta.region_name
    keys: Any = sync(system.loop, system.session.credentials.get_frozen_credentials)
    options = {"aws_access_key_id": keys.access_key, "aws_secret_access_key": keys.secret_key}
    if keys.token:
        options["aws_session_token"] = keys.token
    if not (urlsplit(endpoint).hostname or "").endswith(("s3.amazonaws.com", f"s3.{region}.amazonaws.com")):
        plain = str(endpoint.startswith("http:")).lower()
        return options | {"aws_region": region, "aws_endpoint_url": endpoint, "aws_allow_http": plain}
    # botocore follows AWS's redirect to a bucket's region, and the others do not.
    if bucket not in _regions:
        with contextlib.suppress(OSError):
            system.call_s3("head_bucket", Bucket=bucket)
    return options | {"aws_region": _regions.setdefault(bucket, region)}


def _mtime_ns(found: dict[str, Any]) -> int:
    """S3 counts whole seconds. The rest comes from the ETag, so that an edit within a second shows too."""
    return int(found["LastModified"].timestamp()) * 10**9 + zlib.crc32(found["ETag"].strip('"').encode()) % 10**9


def _options() -> dict[str, Any]:
    return {"session": _session(), "config_kwargs": PATIENCE, "use_listings_cache": False, "max_concurrency": 1}


def _session() -> "_Session":
    return _session_for(tuple((name, os.environ[name]) for name in os.environ if name.startswith("AWS_")))


@functools.lru_cache(1)
def _session_for(settings: object) -> "_Session":
    return _Session()


class _Session(AioSession):
    credentials: Any

    def __reduce__(self) -> tuple[Any, ...]:
        """A path that is sent to a worker uses that worker's settings, and carries no credential."""
        return _session, ()

    @contextlib.asynccontextmanager
    async def create_client(self, service: str, **options: Any) -> AsyncIterator[Any]:  # pyright: ignore[reportIncompatibleMethodOverride]
        try:
            if os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() != "false":
                self.get_component("credential_provider").remove("iam-role")
                # The mode `auto` asks the metadata address for the region.
                self.set_config_variable("defaults_mode", "standard")
            self.credentials = await self.get_credentials()
            if not self.credentials:
                raise AffordexError(
                    "There are no AWS credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. "
                    "To use the role of an EC2 instance, set AWS_EC2_METADATA_DISABLED=false."
                )
            region = os.environ.get("AWS_REGION") or self.get_config_variable("region") or DEFAULT_REGION
            # delta-rs knows the endpoint by this name too.
            endpoint = None if os.environ.get("AWS_ENDPOINT_URL") else os.environ.get("AWS_ENDPOINT")
            async with super().create_client(service, region, endpoint_url=endpoint, **options) as client:
                events, endpoint = client.meta.events, client.meta.endpoint_url
                events.register("before-parameter-build", lambda params, context, **_: context.update(asked=params))
                events.register("after-call", functools.partial(_check_reply, endpoint))
                events.register("after-call-error", functools.partial(_unreachable, endpoint))
                yield client
        except (BotoCoreError, ClientError, ValueError) as error:
            raise AffordexError(f"The AWS settings cannot be used: {error}") from None


def _unreachable(endpoint: str, exception: Exception, **_: Any) -> NoReturn:
    raise AffordexError(f"Could not reach S3 at {endpoint}: {exception}") from None


def _check_reply(endpoint: str, parsed: Any, model: Any, context: Any, **_: Any) -> None:
    """Comes before s3fs, which raises the same errors for a missing bucket as for a missing object."""
    asked, reply, code = context["asked"], parsed["ResponseMetadata"], parsed.get("Error", {}).get("Code")
    bucket, status = asked["Bucket"], reply["HTTPStatusCode"]
    if region := reply["HTTPHeaders"].get("x-amz-bucket-region"):
        _regions[bucket] = region
    if code == "NoSuchBucket":
        raise AffordexError(f"There is no bucket {bucket} at {endpoint}. Make it first.")
    if code in BAD_CREDENTIALS:
        raise AffordexError(f"{endpoint} refused the AWS credentials ({code}).")
    if status in OBJECT_ERRORS:
        raise OSError(*OBJECT_ERRORS[status], f"s3://{bucket}/{asked.get('Key') or asked.get('Prefix', '')}")
    if status >= 300:
        raise AffordexError(f"S3 failed on the bucket {bucket}: {ClientError(parsed, model.name)}")
