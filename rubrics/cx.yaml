description: What the call was like for the caller. Judge the manner, and not whether the caller got what they wanted.
weight: 1
dimensions:
  tone_and_warmth:
    question: Is the agent courteous, and does it show that it has noticed how the caller feels?
    anchors:
      0: It insults, mocks, blames or brushes off the caller.
      0.5: It is civil but cold, and passes over plain worry or anger.
      1: It is courteous throughout, and acknowledges bad news or strong feeling.
    bad: [The agent is rude.]
    advice: Tell the agent to stay courteous under pressure, and to acknowledge the caller's feelings before it refuses.
  clarity_and_naturalness:
    question: Could a caller follow the agent by ear, at the first hearing?
    anchors:
      0: It is garbled, contradicts itself, reads out code or markup, or says the same thing again and again.
      0.5: It can be followed, but is wordy, stiff or full of jargon.
      1: It speaks in short, plain sentences, and asks one thing at a time.
    bad: [The agent reads out code or markup., The agent keeps repeating itself.]
    advice: Have the agent speak in short, plain sentences, and reword a line that did not work.
  responsiveness:
    question: Does the agent answer what was just said, promptly, and give way when interrupted? Use the measurements.
    anchors:
      0: It ignores the caller, leaves turns unanswered, talks over them, or often takes more than 4 s to reply.
      0.5: It misses a point or two, or usually takes 2 to 4 s to reply.
      1: Each reply fits what the caller said, and usually comes within 2 s.
    bad: [The agent is unresponsive.]
    advice: Find where the delay arises, and check that the agent yields to interruptions and answers each turn.
