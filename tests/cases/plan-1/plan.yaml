# A plan file of format 1, which every later release must run.
format: 1
params: {region: null, factor: 2, code: "007"}
steps:
  - id: 1
    send_to: Analyst
    task: Sales in {region}
    run: SELECT SUM(amount) * $factor AS total, $code AS code FROM sales WHERE region = $region
  - {id: 2, send_to: Echo, task: "{region} x{factor} {code}", depends_on: [1]}
show: [2]
