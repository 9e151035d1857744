# Every stage, and a model with every kind of feature, refitted on more rows than the search had.
name: shop
as_of: 2024-05-28
tables:
  customers: {source: extracts/customers.csv, key: customer}
  sales: {source: extracts/sales.csv, time: at}
  offers: {source: extracts/offers.csv, key: offer}
baskets: {table: sales, basket: basket, item: item, min_count: 5, max_length: 2}
target: {table: offers, column: taken, entity: customer, cutoff: sent, until: 14d}
features:
  offer: {columns: [channel, discount]}
  profile: {lookup: customers}
  history: {rollup: sales, values: [amount], distinct: [basket], windows: [28d, all]}
  items: {transpose: sales, by: item, values: [amount], windows: [56d]}
  pairs: {rules: 5, windows: [28d]}
  ratios: {sql: {per_visit: history_amount_sum_28d / history_basket_distinct_28d}}
  kind: {segments: 3}
validation: {folds: 2}
models: {logistic: {penalty: 30}, tree: {min_leaf: 20}, boosting: {trees: 10, leaves: 4}}
search: {max_rows: 400}
profit: {contact_cost: 1, response_value: 3}
segments: {count: 3}
forecast: {table: sales, value: amount, every: 7d, horizon: 2}
explore: true
monitor: {max_psi: 100, max_drop: 1}
