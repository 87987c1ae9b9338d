name: The caller answers with one word
agent: demo
script:
  - Order four seven one two nine is broken.
  - "Yes."
expect:
  - tool_called: escalate_to_human
