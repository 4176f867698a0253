"""The record of a class, and the table and reports that are made from it."""
