name: The caller hums along
agent: demo
script:
  - Order five eight two zero three is broken.
barge_in:
  - {agent_turn: 2, after_ms: 1200, say: "Mm-hm.", agent_should: continue}
expect:
  - tool_called: issue_refund
