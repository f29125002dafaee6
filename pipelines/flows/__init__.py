"""The jobs as Prefect flows. Nothing else imports Prefect."""

import os

# Prefect reads these when it is first imported, and the temporary server that it may start inherits them.
os.environ["DO_NOT_TRACK"] = "1"
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
os.environ["PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY"] = "false"
