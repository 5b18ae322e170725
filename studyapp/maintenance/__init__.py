"""Keeping a site sound: upgrades, backups and health checks."""
