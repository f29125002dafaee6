"""The connection to S3, from the standard AWS settings. Every library that reads S3 gets its settings here."""

import errno
import functools
import os
import threading
from typing import Any
from urllib.parse import urlsplit

from .errors import AffordexError

try:
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError, ParamValidationError
    from botocore.session import Session
except ImportError:
    raise AffordexError("S3 needs an extra: pip install 'affordex[s3]'") from None

DEFAULT_REGION = "us-east-1"
PATIENCE = Config(connect_timeout=5, retries={"mode": "standard", "total_max_attempts": 3}, max_pool_connections=32)
BAD_CREDENTIALS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken")
OBJECT_ERRORS = {
    403: (errno.EACCES, "access to it is denied"),
    404: (errno.ENOENT, "there is no such object"),
    412: (errno.EEXIST, "the object exists"),
}

_connecting = threading.Lock()


def request(operation: str, bucket: str, **arguments: Any) -> Any:
    """S3's reply, with any body read. A fault of one object is an `OSError`, and any other an `AffordexError`."""
    client = _connection()[0]
    try:
        reply = getattr(client, operation)(Bucket=bucket, **arguments)
        return reply | {"Body": reply["Body"].read()} if "Body" in reply else reply
    except ParamValidationError:
        raise AffordexError(f"{bucket!r} cannot be a bucket's name. Write s3://BUCKET/FOLDER.") from None
    except BotoCoreError as error:
        raise AffordexError(f"Could not reach S3 at {client.meta.endpoint_url}: {error}") from None
    except ClientError as error:
        code, status = error.response["Error"].get("Code"), error.response["ResponseMetadata"]["HTTPStatusCode"]
        if code == "NoSuchBucket":
            raise AffordexError(f"There is no bucket {bucket} at {client.meta.endpoint_url}. Make it first.") from None
        if code in BAD_CREDENTIALS:
            raise AffordexError(f"{client.meta.endpoint_url} refused the AWS credentials ({code}).") from None
        if status in OBJECT_ERRORS:
            name = arguments.get("Key") or arguments.get("Prefix", "")
            raise OSError(*OBJECT_ERRORS[status], f"s3://{bucket}/{name}") from None
        raise AffordexError(f"S3 failed on the bucket {bucket}: {error}") from None


def storage_options(bucket: str) -> dict[str, str]:
    """For delta-rs and Polars. Given all of these, neither looks for a setting at a metadata address."""
    client, credentials = _connection()
    keys, endpoint = credentials.get_frozen_credentials(), client.meta.endpoint_url
    options = {"aws_access_key_id": keys.access_key, "aws_secret_access_key": keys.secret_key}
    if keys.token:
        options["aws_session_token"] = keys.token
    if (urlsplit(endpoint).hostname or "").endswith(
        ("s3.amazonaws.com", f"s3.{client.meta.region_name}.amazonaws.com")
    ):
        return options | {"aws_region": _region_of(bucket)}
    plain = str(endpoint.startswith("http:")).lower()
    return options | {"aws_region": client.meta.region_name, "aws_endpoint_url": endpoint, "aws_allow_http": plain}


@functools.cache
def _region_of(bucket: str) -> str:
    """botocore follows AWS's redirect to a bucket's region, and the others do not."""
    client = _connection()[0]
    try:
        reply = client.head_bucket(Bucket=bucket)
    except ClientError as error:
        reply = error.response
    return reply["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region", client.meta.region_name)


def _connection() -> tuple[Any, Any]:
    with _connecting:
        return _connect(tuple((name, os.environ[name]) for name in os.environ if name.startswith("AWS_")))


@functools.lru_cache(1)
def _connect(settings: object) -> tuple[Any, Any]:
    try:
        session = Session()
        if os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() != "false":
            session.get_component("credential_provider").remove("iam-role")
            # The mode `auto` asks the metadata address for the region.
            session.set_config_variable("defaults_mode", "standard")
        if not (credentials := session.get_credentials()):
            raise AffordexError(
                "There are no AWS credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. "
                "To use the role of an EC2 instance, set AWS_EC2_METADATA_DISABLED=false."
            )
        region = os.environ.get("AWS_REGION") or session.get_config_variable("region") or DEFAULT_REGION
        # delta-rs knows the endpoint by this name too.
        endpoint = None if os.environ.get("AWS_ENDPOINT_URL") else os.environ.get("AWS_ENDPOINT")
        return session.create_client("s3", region, endpoint_url=endpoint, config=PATIENCE), credentials
    except (BotoCoreError, ClientError, ValueError) as error:
        raise AffordexError(f"The AWS settings cannot be used: {error}") from None
