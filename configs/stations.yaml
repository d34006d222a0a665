# Tomorrow's rain at four tropical stations, by transfer active learning
output_dir: runs/stations
stations:
  file: weatherAUS.zip        # the Bureau of Meteorology's daily records, from R's rattle package
  label: RainTomorrow         # or {column: Rainfall, thresholds: [1, 10]}
  targets: [Darwin, Cairns, Townsville, Katherine]   # the other stations are the source
  test_from: 2015-01-01
  budget: 0.2
  rules: [entropy-density, random]
  seeds: [0, 1, 2, 3, 4]
