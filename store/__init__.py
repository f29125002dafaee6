"""Table schemas, commits and scans."""
