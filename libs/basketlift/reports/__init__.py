"""Plain data to self-contained HTML pages and charts."""
