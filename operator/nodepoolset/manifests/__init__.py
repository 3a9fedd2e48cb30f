"""Users' files: reading them, checking them, and converting other tools'."""
