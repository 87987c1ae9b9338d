name: The caller interrupts, and then expects an answer
agent: demo
script:
  - Order five eight two zero three is broken.
barge_in:
  - {agent_turn: 1, after_ms: 600, say: "Hello, I would like a refund, please."}
expect:
  - tool_called: issue_refund
