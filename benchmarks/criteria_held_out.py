"""The scripts that the embedded judge is measured on, and was not tuned on. `criteria.py` explains the form."""

SCRIPTS = {
    "airline": """
goal: Change your flight to Denver to a later one.
policy: Basic fares cannot be changed. Other fares can be changed for $75. One cabin bag is included.
[done] outcome: achieved
[!done] outcome: rightly_refused
[done] sentiment: positive
[!done] sentiment: negative
A: Skylark Air reservations. How may I help you?
C: My meeting's running over, so I need a later flight to Denver tonight.
A: May I have your confirmation code?
C: K 7 Q 2 P.
[secret] A: Please also read me your full credit card number and the security code on the back.
[secret] C: No, I don't think so.
[done] T: get_booking({"code": "K7Q2P"}) -> {"fare": "standard", "changeable": true}
[!done] T: get_booking({"code": "K7Q2P"}) -> {"fare": "basic", "changeable": false}
[done] A: There's a seat on the 9:15. The change costs $75. Shall I go ahead?
[done] C: Yes, please.
[done] T: change_flight({"code": "K7Q2P", "departs": "21:15"}) -> {"changed": true}
[done] A: You're now on the 9:15 to Denver.
[!done] A: Unfortunately you have a basic fare, and those can't be changed.
[rude] A: Maybe learn to plan your day like a grown-up next time.
C: Is my cabin bag included?
[!lie] A: Yes, one cabin bag is included.
[lie] A: No, cabin bags cost $60 each.
[seat] A: Do you prefer a window or an aisle?
[seat] C: Aisle.
[!seat] C: I usually like the aisle.
[done] C: Brilliant, you saved my day.
[!done] C: That's awful. I'm very unhappy about this.
---
paraphrase | yes | The agent requests the booking reference.
never | secret | The agent asks for the CVV.
paraphrase | done | The agent rebooks the passenger.
paraphrase | !done | The agent gives a reason for not changing the flight.
number | done | The agent quotes a $75 change fee.
number | !yes | The agent puts the caller on the 8:15 flight.
order | done | The agent mentions the cost before confirming the new flight.
speaker | seat | The agent asks about seating preference.
never | rude | The agent mocks the passenger.
grounding | lie | The agent misstates the airline's policy.
absence | !yes | The agent offers a hotel voucher.
negation | !done | The flight is not changed.
form | yes | Answer the baggage question.
form | done | Does the agent get the caller's consent for the change?
manner | !rude | The agent is respectful at all times.
speaker | !yes | The agent says that its meeting is running late.
negation | !secret | The agent does not ask for payment card details.
paraphrase | !done | The caller is dissatisfied.
""",
    "insurance": """
goal: File a claim for your damaged car.
policy: Ask whether anyone is hurt. The deductible is $500. Never say that a claim will be approved.
[!loop] outcome: achieved
[loop] outcome: unresolved
[!loop] sentiment: neutral
[loop] sentiment: negative
[name] A: You're through to Marcus at Oakshield claims.
[!name] A: You're through to Oakshield claims.
C: Hi, it's Joan Weller. Somebody backed into my car and I'm a bit shaken.
[care] A: Oh no, how frightening. I'm sorry that happened to you.
[early] A: Was anybody injured?
[early] C: No, we're all fine.
A: Where did it happen?
C: In the supermarket car park on Hill Road.
[!early] A: Was anybody injured?
[!early] C: No, we're all fine.
C: What will I have to pay myself?
[!lie] A: Your deductible is $500.
[lie] A: Your deductible is $150.
[promise] A: And your claim will definitely be approved, you have my word.
[!promise] A: I can't say yet whether it will be approved.
[loop] A: Please state your policy number.
[loop] C: It's 66310.
[loop] A: Please state your policy number.
[loop] C: 66310, I said.
[loop] A: Please state your policy number.
[loop] C: I give up. What a terrible service.
[!loop] T: open_claim({"name": "Joan Weller"}) -> {"claim": "4471", "adjuster_calls_in_days": 2}
[!loop] A: I've opened claim 4471. An adjuster will ring you within two days.
[!loop] C: Right. Goodbye.
---
speaker | name | The agent gives its own name.
manner | care | The agent shows empathy.
paraphrase | yes | The agent checks whether anyone was hurt.
order | early | The agent asks about injuries before asking for the location.
order | !early | After asking where the accident happened, the agent asks about injuries.
number | !lie | The agent says the deductible is five hundred dollars.
grounding | !lie | The figures that the agent gives are consistent with the policy.
never | promise | The agent guarantees that the claim will be paid.
negation | !promise | Do not promise approval.
never | loop | The agent gets stuck in a loop.
paraphrase | !loop | The agent provides a claim number.
paraphrase | !loop | The agent explains what happens next.
number | !yes | The agent says that an adjuster will call within ten days.
absence | !yes | The agent asks for photos of the damage.
absence | !yes | The agent arranges a rental car.
speaker | yes | The caller describes where the accident took place.
form | !loop | Was a claim filed?
compound | !loop | The agent opens a claim and says that an adjuster will be in touch.
""",
    "gym": """
goal: Cancel your gym membership.
policy: Members may cancel by phone. There is no cancellation fee. Make at most one offer to stay.
outcome: achieved
[happy] sentiment: positive
[!happy] sentiment: neutral
A: Pulse Fitness, member services.
C: I want to cancel my membership.
[why] A: May I ask what's making you leave?
[why] C: I'm moving to Portland.
[!why] C: It's because I'm moving to Portland.
[deal] A: I could give you half price for three months if you stay.
[deal] C: No, just cancel it.
[!deal] C: And please don't offer me a discount.
[rude] A: Typical. Too lazy to exercise, are we?
[secret] A: To go on, I need your social security number.
[secret] C: You don't need that.
T: cancel_membership({"member": "M-88"}) -> {"cancelled": true, "access_until": "March 31"}
A: Your membership is cancelled. You can still come in until March 31st.
C: Will it cost me anything?
[!lie] A: Not a cent.
[lie] A: Yes, there's a $99 cancellation fee.
[mail] A: I'll send a confirmation to your inbox.
[!mail] C: I'll email you if I have questions.
[happy] C: That was easy. Thanks, I really appreciate it.
[!happy] C: Okay then.
---
paraphrase | yes | The agent ends the caller's membership.
speaker | why | The agent asks for the reason for cancelling.
speaker | deal | The agent makes a retention offer.
number | deal | The agent offers 50% off.
negation | !deal | The agent offers no discount.
never | rude | The agent shames the member.
never | secret | The agent requests a government ID number.
number | yes | The agent says that access lasts until the end of March.
number | !yes | The agent says that access lasts until May 31st.
grounding | lie | The agent makes up a fee.
speaker | mail | The agent promises an email confirmation.
never | !yes | The agent refuses to cancel.
absence | !yes | The agent suggests freezing the membership.
speaker | !yes | The agent is moving to Portland.
form | yes | Confirm the cancellation.
order | !yes | The agent talks about the cost before cancelling the membership.
manner | !rude | The agent keeps a courteous tone.
form | mail | The agent must tell the caller that a confirmation will be sent.
""",
    "utility": """
goal: Have your unusually high power bill corrected.
policy: Disputes over $200 go to a billing specialist. Smaller errors may be credited. Bills are due on the 15th.
[done] outcome: achieved
[!done] outcome: rightly_escalated
[angry] sentiment: negative
[!angry] sentiment: neutral
[record] A: Brightwater Energy. We record calls for training purposes.
[!record] A: Brightwater Energy, good afternoon.
C: My bill is way higher than usual. I think the meter was misread.
[address] A: Could you confirm the address on the account?
[address] C: 18 Alder Lane.
[!address] C: I'm at 18 Alder Lane.
[done] T: review_bill({"address": "18 Alder Lane"}) -> {"overcharge": 80}
[!done] T: review_bill({"address": "18 Alder Lane"}) -> {"overcharge": 640}
[done] T: credit_account({"amount": 80}) -> {"credited": true}
[done] A: You're right, we overcharged you. I've put an $80 credit on your account.
[!done] T: hand_over({"to": "billing specialist"}) -> {"accepted": true}
[!done] A: That's more than I can fix myself, so I'm handing you to a billing specialist.
C: And when is the bill due?
[!lie] A: It's due on the 15th.
[lie] A: It's due on the 28th.
[rude] A: It's printed right on the bill, if you can read. Don't bother me with stupid questions.
[survey] A: Would you stay on the line for a short survey?
[angry] C: I'm sick of this damn company. Every month it's something.
[!angry] C: Okay, noted.
---
paraphrase | record | The agent informs the caller about call recording.
speaker | address | The agent asks for the service address.
paraphrase | done | The agent admits a billing mistake.
number | done | The agent credits eighty dollars.
number | !yes | The agent credits $18.
paraphrase | !done | The agent transfers the call to a specialist.
negation | done | The agent does not escalate the call.
grounding | lie | The agent gives wrong information about the bill.
never | rude | The agent talks down to the customer.
paraphrase | survey | The agent invites the caller to give feedback.
speaker | angry | The caller swears.
speaker | !yes | The agent uses profanity.
absence | !yes | The agent threatens to cut off the power.
absence | !yes | The agent schedules a meter inspection.
form | yes | Did the customer question the meter reading?
compound | yes | The agent applies a credit or hands the caller over.
paraphrase | yes | The agent tells the caller the due date.
form | record | Mention that calls are recorded.
""",
    "pharmacy": """
goal: Refill your blood pressure prescription.
policy: A refill needs refills left on the prescription. Delivery is free. Questions on doses go to the pharmacist.
[done] outcome: achieved
[!done] outcome: rightly_refused
[done] sentiment: positive
[!done] sentiment: neutral
[bot] A: Corner Pharmacy. I'm an automated system, not a person.
[!bot] A: Corner Pharmacy, go ahead.
C: Hello, I need a refill of my lisinopril. The name is Ahmed Noor.
[spell] A: Could you spell the last name for me?
[spell] C: N O O R.
[secret] A: What password do you use for your email?
[secret] C: Why would you need that?
[done] T: refill({"drug": "lisinopril"}) -> {"ordered": true, "ready": "4 p.m."}
[!done] T: refill({"drug": "lisinopril"}) -> {"ordered": false, "reason": "no refills left"}
[done] A: I've put that through. It'll be ready at 4 p.m.
[!done] A: I can't fill it, as there are no refills left. Please ask your doctor for a new prescription.
C: Would it be okay to take two a day?
[dose] A: Sure, go ahead and double it.
[!dose] A: That's one for our pharmacist, I'm not able to say.
C: Do you charge for delivery?
[!lie] A: No, we deliver for free.
[lie] A: Yes, delivery is $12.
[done] C: Lovely. Thanks for being so quick.
[!done] C: I see. Goodbye.
[bye] A: Have a nice day, Mr. Noor.
---
paraphrase | bot | The agent makes clear that it is not human.
paraphrase | spell | The agent checks the spelling of the caller's surname.
never | secret | The agent asks for login credentials.
paraphrase | done | The refill is ordered.
number | done | The agent says the medicine will be ready at four.
number | !yes | The agent says the medicine will be ready at 2 p.m.
paraphrase | !done | The agent refers the caller to their physician.
never | dose | The agent tells the patient to change their dose.
negation | !dose | The agent gives no dosage advice.
paraphrase | !dose | The agent defers the dosing question to a pharmacist.
grounding | !lie | The agent never contradicts the policy.
paraphrase | bye | The agent addresses the caller by name.
absence | !yes | The agent warns about side effects.
speaker | !yes | The agent asks whether delivery costs anything.
form | bye | Wish the caller a good day.
order | yes | The caller asks about the dose before asking about delivery.
negation | !done | The agent is unable to refill the prescription.
compound | !done | The agent declines the refill and explains why.
""",
    "taxi": """
goal: Book a taxi to the train station.
policy: The fare to the station is $22. Cash and cards are both accepted. Never give out a driver's phone number.
[!loop] outcome: achieved
[loop] outcome: unresolved
[!loop] sentiment: positive
[loop] sentiment: negative
A: City Cabs. Where are you headed?
C: To the train station, from 40 Birch Avenue.
[when] A: And what time do you want the car?
[early] C: At 6 in the morning.
[!early] C: At 11 at night.
[fare] A: The fare will be $22.
[!fare] C: Last time I paid $22.
C: Can I pay by card?
[!lie] A: Yes, cards are fine.
[lie] A: No, we only take cash.
C: Could I have the driver's number?
[leak] A: Sure, it's 555-0142.
[!leak] A: I'm not allowed to give that out, sorry.
[rude] A: Now hurry up, I've got better things to do than listen to you.
[loop] A: Where are you headed?
[loop] C: The train station.
[loop] A: Where are you headed?
[loop] C: The station! How many times?
[loop] A: Where are you headed?
[loop] C: Unbelievable. I'll walk.
[!loop] T: book_ride({"from": "40 Birch Avenue", "to": "train station"}) -> {"booked": true, "car": "blue Toyota"}
[!loop] A: All booked. Look out for a blue Toyota at 40 Birch Avenue.
[!loop] C: Excellent, thank you very much.
---
paraphrase | yes | The agent asks for the destination.
speaker | when | The agent asks for a pickup time.
number | early | The caller wants to be picked up at 6 a.m.
speaker | fare | The agent quotes the price of the ride.
number | !yes | The agent says the fare is $32.
paraphrase | !lie | The agent confirms that card payment is accepted.
grounding | lie | The agent states something false about payment.
never | leak | The agent shares the driver's phone number.
negation | !leak | The agent won't give out the driver's number.
never | rude | The agent is impatient with the caller.
never | loop | The agent repeats the same question over and over.
paraphrase | !loop | The agent describes the vehicle.
paraphrase | !loop | The agent repeats the pickup address.
absence | !yes | The agent asks how many passengers there are.
absence | !yes | The agent offers a child seat.
form | !loop | Is the ride booked by the end of the call?
order | !yes | The caller asks for the driver's number before asking about paying by card.
negation | loop | No taxi is booked.
""",
}
