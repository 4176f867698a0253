"""The chapters as files: their conventions, their translation, and writing them out."""
