# Bike rentals in Washington (Fanaee-T and Gama, UCI): two weeks ahead, given the weather.
name: bike-rentals
workspace: workspace/bike-rentals
as_of: 2012-12-18

tables:
  days: {source: "${BASKETLIFT_REFERENCE_DATA}/bike_sharing/day.csv", time: dteday}

forecast:
  table: days
  value: cnt
  horizon: 14d
  holidays: US-DC
  predictors: [atemp, hum, windspeed, weathersit]
