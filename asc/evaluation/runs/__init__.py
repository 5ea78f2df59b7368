"""Run folders: their files, and which of them count."""
