"""Tells a database or store that is away from one that refuses us, and both from bad data.

The same fault arrives from Arrow, from Java, from a task or through Spark Connect. Only its text
survives all of these ways.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from basketlift.errors import BasketliftError, ProjectError, ServiceFailure, chain_of, redact

_AWAY = "Something that the run relies on is out of reach"
_OUTAGES = (
    # Java's network, JDBC and Hadoop.
    r"java\.net\.(Connect|Socket|SocketTimeout|NoRouteToHost)Exception",
    r"java\.sql\.SQL(Transient\w*|Recoverable|Timeout|TransactionRollback)Exception",
    r"\.(Communications|Standby|SafeMode|Retriable|BlockMissing|ConnectTimeout)Exception",
    r"\.(NoHttpResponse|ApiCallTimeout|AWSStatus500|AWSServiceThrottled|AWSNoResponse)Exception",
    r"java\.io\.EOFException: End of File Exception between",
    r"could only be written to \d+ of the \d+ minReplication",
    r"Temporary failure in name resolution",
    r"SQLState (0800[0367]|08S01|40001|40P01|53300|57P0[1-3]): (?!.*(UnknownHost|SSL))",
    r"SQLState 08001: .*EOFException",
    # PostgreSQL, for where its SQLState does not reach us.
    r"FATAL: (the database system is|terminating connection|sorry, too many|remaining connection)",
    r"FATAL: too many connections|conflict with recovery",
    r"An I/O error occurred while sending to the backend|This connection has been closed",
    r"ERROR: (invalid snapshot identifier|snapshot \S+ does not exist|could not import the)",
    # S3 through Arrow. Curl's codes 35, 60 and 77 are about certificates.
    r"AWS Error NETWORK_CONNECTION(?!.*curlCode: (35|60|77),)",
    r"AWS Error (SLOW_DOWN|THROTTLING|SERVICE_UNAVAILABLE|INTERNAL_FAILURE|REQUEST_TIMEOUT)",
    r"AWS Error UNKNOWN \(HTTP status (5\d\d|429)\)",
    # A network mount, and Spark's own machines.
    r"\[[Ee]rrno \d+\].*(Stale file handle|Host is down|Connection timed out|is not connected)",
    r"ExecutorLostFailure|FetchFailedException",
    _AWAY,
)
_OUTAGE = re.compile("|".join(_OUTAGES))
# Spark talks to its Python workers through sockets too.
_CRASHED_WORKER = re.compile("Python worker (exited unexpectedly|failed to connect)")
_DENIED = re.compile(
    r"AWS Error (ACCESS_DENIED|INVALID_ACCESS_KEY_ID|SIGNATURE_DOES_NOT_MATCH|NO_SUCH_BUCKET)"
    r"|AWS Error (UNKNOWN \(HTTP status 40[13]\)|NETWORK_CONNECTION)"
    r"|(nio\.file\.AccessDenied|security\.AccessControl|NoAuthWithAWS|UnknownStore)Exception"
    r"|The store refuses us"
)
_NO_CONNECTOR = re.compile(
    r'Class org\.apache\.hadoop\.fs\.\S+ not found|No FileSystem for scheme "s3n?"'
)


def outage_in(error: BaseException) -> str | None:
    """The line that says that something is away, if one does."""
    return _line_with(_OUTAGE, _text_of(error))


def store_fault(error: BaseException) -> BasketliftError | None:
    """What the user should be told, if the fault is in reaching the data and not in the data."""
    text = _text_of(error)
    if _CRASHED_WORKER.search(text):
        return None
    if line := _line_with(_OUTAGE, text):
        return ServiceFailure(
            f"{_AWAY}: {line}.", "Run again once it is back. What was published is whole."
        )
    if line := _line_with(_DENIED, text):
        return ProjectError(
            f"The store refuses us: {line}.", "Check the address, and Spark's credentials for it."
        )
    if found := _NO_CONNECTOR.search(text):
        return ProjectError(
            f"Spark lacks the JARs for this store: {found[0]}.",
            "For S3, use s3a:// and add hadoop-aws with --packages or `spark.jars.packages`.",
        )
    return None


@contextmanager
def naming_an_outage() -> Iterator[None]:
    try:
        yield
    except BasketliftError:
        raise
    except Exception as error:
        if fault := store_fault(error):
            raise fault from None
        raise


def _text_of(error: BaseException) -> str:
    texts = []
    for each in chain_of(error):
        texts += [str(each), str(getattr(each, "_stackTrace", "")), *_sql_states(each)]
    return "\n".join(texts)


def _sql_states(error: BaseException) -> Iterator[str]:
    """A database may word its errors in any language, but their codes are standard."""
    cause = getattr(error, "java_exception", None)
    while cause is not None:
        deeper = cause.getCause()
        if "getSQLState" in dir(cause):
            message = str(cause.getMessage()).partition("\n")[0]
            yield f"SQLState {cause.getSQLState()}: {message} {deeper.toString() if deeper else ''}"
        cause = deeper


def _line_with(pattern: re.Pattern[str], text: str) -> str | None:
    line = next(filter(pattern.search, text.splitlines()), None)
    if line is None:
        return None
    # A task's error is named once there, and again on the driver.
    line = re.sub(rf"^.*({_AWAY}|The store refuses us): |^(Caused by)?: ", "", line)
    line = re.split(r"\. (?:Run again once|Check the address)", line)[0]
    return redact(re.sub(r"jdbc:\S+", "***", line))[:300].strip().rstrip(".")
