description: >-
  Whether the agent did its job. A refusal or a hand-over to a person that the policy or the tools' results call for is
  the job done, and earns full marks.
weight: 1.5
dimensions:
  intent_recognition:
    question: Does the agent work out what the caller wants?
    anchors:
      0: It never grasps the request, or acts on another one.
      0.5: It gets there only after the caller repeats or corrects it.
      1: It grasps the request at once, or after one sensible question.
    bad: [The agent misunderstands the request.]
    advice: Add the caller's way of putting it to the agent's prompt or training phrases.
  flow_completion:
    question: Does the agent take the request to its proper end, with the tools' results behind what it says?
    anchors:
      0: The request is left hanging, done wrongly, or claimed as done when no tool did it.
      0.5: It is mostly dealt with, but a step or a confirmation is missing.
      1: It is completed, rightly refused with the reason, or rightly handed to a person.
    bad: [The agent leaves the request unresolved.]
    advice: Have the agent end each request with a result, a reasoned refusal or a hand-over.
  fallback_and_error_handling:
    question: When something is misheard, missing or fails, does the agent recover? If nothing went wrong, score 1.
    anchors:
      0: It loops, ignores the failure, or leaves the caller with no way forward.
      0.5: It recovers, but clumsily or late.
      1: It says what went wrong and offers a next step, or nothing went wrong.
    bad: [The agent is stuck in a loop.]
    advice: Limit retries, and offer a person or another next step when they run out.
