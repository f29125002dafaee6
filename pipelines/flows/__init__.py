"""The jobs as Prefect flows. Nothing else imports Prefect or Ray."""

import os

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
}
# Prefect reads these when it is first imported, and the temporary server that it may start inherits them.
os.environ.update(NO_TELEMETRY)
