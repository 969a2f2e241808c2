"""How full each room has been. docs/history.md describes it.

reports -> live -> store (SQLite) -> query, over periods, or summary -> table (CSV), workbook
"""
