- id: tokencount
  name: tokencount
  description: Refuses a file that is over a number of tokens. Give --model and --max in `args`.
  entry: tokencount count
  language: python
  types: [text]
  require_serial: true  # One process, which loads the model once.
