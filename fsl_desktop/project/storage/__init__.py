"""The SQLite file: its tables, its migrations and its transactions. All SQL on projects is here."""
