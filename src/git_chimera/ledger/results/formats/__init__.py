"""Readers for the report formats that many runners can write: JUnit XML, TAP and CTRF."""
