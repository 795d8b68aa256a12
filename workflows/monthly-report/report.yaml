# One month's revenue by region: a table, a chart and a line of prose. Only the prose needs a model.
format: 1
params:
  month: "2026-10"
steps:
- id: 1
  task: Revenue by region in {month}
  send_to: Analyst
  run: |-
    SELECT region, SUM(revenue) AS revenue
    FROM orders
    WHERE strftime(placed, '%Y-%m') = $month
    GROUP BY region
    ORDER BY 2 DESC

- id: 2
  task: Chart it
  send_to: Charter
  depends_on: [1]
  run: {kind: bar, x: region, y: [revenue], title: "Revenue by region, {month}"}

- id: 3
  task: Write one sentence that says which region had the highest revenue in {month}, and how much it was.
  send_to: Writer
  depends_on: [1]

show: [1, 2, 3]
