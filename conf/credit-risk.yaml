# German credit (Hofmann, UCI): readable models, where a missed bad risk costs five times as much.
name: credit-risk
workspace: workspace/credit-risk

tables:
  loans: {source: "${BASKETLIFT_REFERENCE_DATA}/german_credit", header: false}

target: {table: loans, column: c21, positive: 2}

models: [logistic, stepwise, tree, chaid, gain_ratio, quest, rbf, naive_bayes, average]
validation: {repeats: 2}
profit:
  costs: {1: {0: 5}, 0: {1: 1}}
