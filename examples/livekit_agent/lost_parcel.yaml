name: The order desk passes on that a parcel is lost
agent: livekit:orders
script:
  - My order number is one two three four.

tools:
  - name: lookup_order
    description: Look up the status of an order.
    parameters: {type: object, properties: {id: {type: string}}, required: [id]}
    cases:
      - when: {id: "1234"}
        result: {summary: "Order {{ id | join(' ') }} was lost in the post."}
    error: I cannot find that order.
    status: 404

expect:
  - tool_called: {name: lookup_order, args: {id: "1234"}, max_calls: 1}
  - says: lost
