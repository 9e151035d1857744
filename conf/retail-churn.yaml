# Online Retail II (Chen, UCI): who will not order again in the next 60 days?
name: retail-churn
workspace: workspace/retail-churn

tables:
  lines:
    source: ${BASKETLIFT_REFERENCE_DATA}/online_retail_ii
    time: invoice_date
  # Goods only: postage, fees and corrections have codes that do not start with a digit.
  # Cancellations stay, with their negative amounts. Anonymous lines form no example.
  sales:
    time: invoice_date
    sql: |
      SELECT invoice, invoice_date, customer_id, description, quantity * price AS amount,
             startswith(invoice, 'C') AS cancelled
      FROM lines
      WHERE price > 0 AND stock_code RLIKE '^[0-9]'

target:
  events: sales
  entity: customer_id
  cutoffs: {from: 2010-03-01, to: -60d, every: 1mo}
  active: 90d
  had: NOT cancelled
  horizon: 60d
  none: NOT cancelled

features:
  orders: {rollup: sales, where: NOT cancelled, values: [amount], distinct: [invoice], windows: [30d, 90d, all]}
  returns: {rollup: sales, where: cancelled, values: [amount], statistics: [count, sum], windows: [90d]}
  products: {transpose: sales, where: NOT cancelled, by: description, windows: [90d], measures: count, svd: 20}

segments: {count: 5}
