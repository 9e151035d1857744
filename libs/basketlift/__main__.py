from basketlift.cli import app

app(prog_name="basketlift")
