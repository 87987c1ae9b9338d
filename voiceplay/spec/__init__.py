"""What users write: scenarios, personas, pipelines and settings."""
