# Create the prices first, with `python examples/battery/scripts/make_prices.py`.
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: battery}
spec:
  code: {data: [data/prices.csv]}
  environment:
    entryPoint: battery.env:Battery
    kwargs: {period: train}
    resetOptions: {wear: 10}
  curriculum:  # The agent first learns to trade, and then which trades are worth the battery's wear.
    - {resetOptions: {wear: 0}, until: {meanReturn: 800, overEpisodes: 20}}
  filters:
    observation: [{normalize: {}}]
    reward: [{normalize: {}}]
  agent: {ppo: {discount: 0.98, minibatchSize: 256, learningRate: 2e-3, schedules: {learningRate: {to: 0}}}}
  evaluation:
    episodes: 50
    environment: {kwargs: {period: test}}  # The last two years, which training never sees.
    baselines: [{name: rule, entryPoint: "battery.rules:buy_low_sell_high"}]
  stop: {steps: 100000}
