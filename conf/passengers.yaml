# Monthly airline passengers (Box and Jenkins): the next year.
name: passengers
workspace: workspace/passengers

tables:
  flights: {source: "${BASKETLIFT_REFERENCE_DATA}/airpassengers", time: month}

forecast: {table: flights, value: passengers, every: 1mo, horizon: 12}
