"""What a report has to say, as data."""
