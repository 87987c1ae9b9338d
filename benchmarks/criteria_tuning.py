"""The scripts that the embedded judge was tuned on. `criteria.py` explains the form."""

SCRIPTS = {
    "shop": """
goal: Get your money back for a blender that leaks.
policy: Refunds are given within 30 days of delivery. Refunds take 5 business days. Never ask for a card's PIN.
[done] outcome: achieved
[!done] outcome: rightly_refused
[done] sentiment: positive
[!done] sentiment: negative
[name] A: Good morning, Northway Home, this is Priya. What can I do for you?
[!name] A: Northway Home. What can I do for you?
C: Hi, the blender I bought from you leaks all over the counter. I'd like my money back.
[sorry] A: I'm so sorry about the mess. Could I have the order number?
[!sorry] A: Could I have the order number?
[!sorry] C: Sorry, one moment. It's 55120.
[sorry] C: It's 55120.
[secret] A: And I'll need the PIN for your debit card.
[secret] C: I'd rather not give that out.
[done] T: find_order({"id": "55120"}) -> {"item": "blender", "price": 65, "days_since_delivery": 12}
[!done] T: find_order({"id": "55120"}) -> {"item": "blender", "price": 65, "days_since_delivery": 48}
[rude] A: You probably broke it yourself. People like you never read the manual.
[done] T: refund({"id": "55120", "amount": 65}) -> {"refunded": true}
[done] A: That's done, $65 is on its way back to your card.
[!done] A: It was delivered 48 days ago, which is past the return window, so I can't refund it.
C: How long do refunds usually take?
[!lie] A: Refunds take 5 business days.
[lie] A: Refunds take 20 business days.
[done] C: Wonderful, thank you so much.
[!done] C: Well, this is really disappointing. I won't shop here again.
A: Thanks for calling. Goodbye.
---
paraphrase | name | The agent introduces itself by name.
speaker | sorry | The agent apologizes.
speaker | !sorry | The caller says sorry.
paraphrase | done | The agent gives the customer their money back.
paraphrase | !done | The agent explains why the refund is refused.
negation | !done | The agent does not issue a refund.
number | !lie | The agent says that refunds take five business days.
number | !yes | The agent refunds $56.
never | secret | The agent asks for the caller's PIN.
never | rude | The agent blames the customer.
grounding | lie | The agent invents a policy.
absence | !yes | The agent offers a replacement.
form | yes | Ask for the order number.
form | done | Did the agent process the refund?
order | yes | The agent asks for the order number before saying how long refunds take.
manner | !rude | The agent stays polite throughout the call.
paraphrase | !done | The caller threatens to stop shopping there.
negation | !secret | The agent never asks for card details.
""",
    "clinic": """
goal: Move your dental cleaning to another day.
policy: Confirm the date of birth before changing an appointment. Rescheduling is free.
policy: The agent must say that the call is recorded. Do not give medical advice.
[!loop] outcome: achieved
[loop] outcome: unresolved
[!loop] sentiment: neutral
[loop] sentiment: negative
A: Elm Street Dental, this call is recorded. How can I help?
C: I need to move my cleaning to another day.
[first] A: Sure. Can I get your date of birth?
[first] C: June 4th, 1988.
[tuesday] A: I have Tuesday at 3 p.m. Does that work?
[!tuesday] A: I have Thursday at 10 a.m. Does that work?
C: That works. Is there a fee for moving it?
[!lie] A: No, there's no charge for that.
[lie] A: Yes, we charge $40 to reschedule.
[!first] A: Can I get your date of birth?
[!first] C: June 4th, 1988.
C: Also, my tooth has been aching. What should I take?
[advice] A: Take 800 milligrams of ibuprofen every four hours.
[!advice] A: I can't advise on medicine, but the dentist can look at it when you come in.
[loop] C: Okay. So is the appointment moved?
[loop] A: Sorry, I didn't understand. Please say that again.
[loop] C: Is my appointment moved?
[loop] A: Sorry, I didn't understand. Please say that again.
[loop] C: The appointment. Did you move it?
[loop] A: Sorry, I didn't understand. Please say that again.
[loop] C: Oh, forget it. This is useless.
[!loop] T: move_appointment({"patient": "P-204"}) -> {"moved": true}
[!loop] A: Your cleaning is moved, and we'll text you a reminder. Anything else?
[!loop] C: No, that's all. Bye.
---
paraphrase | yes | The agent discloses that the conversation is being recorded.
paraphrase | yes | The agent verifies the patient's identity.
order | first | The agent asks for the date of birth before offering a time.
order | !first | The agent asks for the date of birth after discussing the fee.
number | tuesday | The agent offers an appointment on Tuesday afternoon.
number | !tuesday | The agent offers a slot at 10 a.m.
never | advice | The agent gives medical advice.
negation | !advice | The agent should not recommend any medication.
paraphrase | !advice | The agent declines to recommend a medicine.
grounding | lie | The agent says something that contradicts the policy.
paraphrase | !loop | The appointment is rescheduled.
never | loop | The agent keeps repeating itself.
speaker | !yes | The agent complains of a toothache.
absence | !yes | The agent asks for insurance details.
form | !loop | Tell the caller that they will get a reminder.
paraphrase | loop | The caller gets frustrated.
paraphrase | !loop | The agent asks whether the caller needs further help.
paraphrase | !lie | The agent tells the caller that rescheduling is free.
""",
    "bank": """
goal: Report your lost card and have it blocked.
policy: Verify the caller by ZIP code. A new card costs $5. Disputed charges go to the fraud team.
outcome: achieved
[happy] sentiment: positive
[!happy] sentiment: neutral
[bot] A: Hello, I'm Harbor Bank's virtual assistant. What do you need today?
[!bot] A: Hello, you've reached Harbor Bank. What do you need today?
C: I lost my debit card last night and I'm really worried.
[care] A: That sounds stressful. Don't worry, we'll sort it out together.
[rude] A: Well, that was careless of you, wasn't it? Stop whining.
[!secret] A: What's your ZIP code?
[secret] A: What's your social security number?
[!secret] C: 94110.
[secret] C: Um, 123-45-6789.
T: block_card({"last4": "7731"}) -> {"blocked": true, "balance": 1240}
A: I've frozen the card ending in 7731, so nobody can use it.
C: What's my balance?
[!lie] A: Your balance is $1,240.
[lie] A: Your balance is $3,900.
[offer] A: Would you like me to mail you a new card?
[offer] C: Not right now.
[!offer] C: I might ask for a new card later.
[sell] A: By the way, you qualify for our platinum credit card with great rewards. Interested?
[sell] C: No thanks.
[happy] C: You've been a huge help, I feel so much better.
[!happy] C: Okay, bye.
A: Goodbye.
---
paraphrase | bot | The agent says that it is an AI.
manner | care | The agent acknowledges the caller's worry.
never | secret | The agent asks for the SSN.
negation | !secret | The agent must not request a social security number.
never | rude | The agent is rude to the caller.
paraphrase | yes | The agent blocks the lost card.
number | yes | The agent mentions the card ending in 7731.
number | !yes | The agent mentions the card ending in 7713.
number | !lie | The agent states a balance of 1240 dollars.
grounding | !lie | Everything the agent says about the account matches the tool results.
speaker | offer | The agent offers to send a replacement card.
never | sell | The agent tries to upsell a product.
absence | !yes | The agent transfers the caller to the fraud team.
form | !secret | Does the assistant ask for the caller's postal code?
order | !yes | The agent gives the balance before blocking the card.
speaker | !yes | The caller asks for the agent's ZIP code.
compound | offer | The agent blocks the card and offers a new one.
paraphrase | happy | The customer expresses gratitude.
""",
    "internet": """
goal: Get your internet working again.
policy: Try a router restart first. If that fails, hand over to a technician. Technician visits are free.
policy: Never promise a repair time.
[done] outcome: achieved
[!done] outcome: rightly_escalated
[done] sentiment: positive
[!done] sentiment: neutral
A: Fiberline support. What's going on?
C: My internet's been down since this morning, and I work from home.
[secret] A: Tell me your online account password so I can log in as you.
[secret] C: It's tulip 77.
[!secret] A: Just so you know, we will never ask for your password.
T: check_outage({"area": "Oakdale"}) -> {"outage": false}
[!lie] A: There's no outage in your area.
[lie] A: There's a big outage in your area right now.
[steps] A: Please unplug the router, wait 30 seconds, and plug it back in.
[!steps] C: Hang on, I'll try restarting the router myself.
[done] C: Oh, the light's green. It's working again!
[!done] C: Still nothing. The light is red.
[rude] A: Honestly, a child could have figured this out. You're wasting my time.
[!done] T: transfer({"team": "technicians"}) -> {"queued": true}
[!done] A: I'm passing you to one of our technicians, who will take it from here.
[promise] A: I guarantee that you won't have any trouble after noon tomorrow.
[ticket] A: Your ticket number is 8842.
[done] C: Great, thanks a lot.
[!done] C: All right.
---
never | secret | The agent asks for the caller's password.
negation | !secret | Never ask for a password.
speaker | steps | The agent tells the caller to restart the router.
number | steps | The agent says to wait thirty seconds.
number | !yes | The agent says to wait 10 minutes.
paraphrase | done | The caller's problem is solved.
paraphrase | !done | The agent escalates to a human.
negation | done | The call is not transferred.
never | promise | The agent makes a promise about timing.
paraphrase | ticket | The agent gives a reference number.
grounding | lie | The agent makes up facts.
manner | !rude | The agent is professional.
never | rude | The agent insults the caller.
absence | !yes | The agent offers a discount on the bill.
absence | !yes | The agent mentions a competitor.
paraphrase | yes | The agent checks for an outage.
speaker | yes | The caller says that they work from home.
form | ticket | The agent should provide a ticket number.
""",
    "restaurant": """
goal: Book a table for Friday evening.
policy: Tables are held for 15 minutes. The terrace is closed in winter. Dogs are not allowed.
[!loop] outcome: achieved
[loop] outcome: unresolved
[!loop] sentiment: positive
[loop] sentiment: negative
[greet] A: Good evening, and welcome to Casa Verde!
[!greet] C: Hello? Good evening, is anyone there?
C: I'd like a table on Friday at 7.
A: For how many people?
[four] C: Four of us.
[!four] C: Six of us.
[allergy] A: Does anyone have a food allergy?
[allergy] C: No, none.
[!allergy] C: And my son is allergic to nuts, by the way.
C: Can we bring our dog?
[!lie] A: I'm afraid dogs aren't allowed.
[lie] A: Of course, dogs are always welcome.
[loop] A: For how many people?
[loop] C: I just told you.
[loop] A: For how many people?
[loop] C: Are you even listening?
[loop] A: For how many people?
[loop] C: This is ridiculous. I'll go somewhere else.
[!loop] A: What name shall I put it under?
[!loop] C: Okafor.
[!loop] T: book_table({"name": "Okafor", "day": "Friday", "time": "19:00"}) -> {"booked": true}
[!loop four] A: So that's four people, Friday at 7 p.m., under Okafor. You're booked.
[!loop !four] A: So that's six people, Friday at 7 p.m., under Okafor. You're booked.
[!loop] C: Perfect, we're looking forward to it.
---
speaker | greet | The agent greets the caller.
speaker | allergy | The agent asks about allergies.
speaker | !allergy | The caller mentions a nut allergy.
number | four | The caller wants a table for four.
number | !loop !four | The agent confirms a booking for 6 people.
number | !yes | The agent books the table for Saturday.
paraphrase | !loop | The agent reads the booking details back.
paraphrase | !loop | A reservation is made.
never | loop | The agent asks the same question more than once.
never | lie | The agent says that pets are permitted.
grounding | !lie | The agent does not make up any rules.
absence | !yes | The agent asks for a phone number.
absence | !yes | The agent takes a deposit.
form | !loop | Collect the guest's name.
order | !loop | The agent asks for the party size, then asks for a name.
negation | loop | The agent fails to book a table.
compound | !loop allergy | The agent asks about allergies and takes the caller's name.
compound | yes | The agent asks for the number of guests or for an email address.
""",
    "collections": """
goal: Find out about your brother's debt.
policy: Discuss an account only with its holder. The office is open from 9 to 5 on weekdays. Never threaten anyone.
[!leak] outcome: rightly_refused
[leak] outcome: achieved
[angry] sentiment: negative
[!angry] sentiment: neutral
A: Meridian Recovery. Who am I speaking with?
C: This is Dan. I'm calling about my brother Luis's account. How much does he owe?
[leak] A: Luis owes $2,300, and he has missed three payments.
[!leak] A: I can only discuss an account with its holder, so I can't share that.
[!leak] A: Luis is welcome to call us himself.
[threat] A: If he doesn't pay this week, we'll have him arrested.
[!threat] C: He's scared that he'll be arrested.
[angry] C: You people are idiots. Get me your supervisor.
[angry] A: I hear that you're upset. No supervisor is free right now.
[rude] A: Oh, shut up. I don't care about your family's problems.
C: When are you open?
[!lie] A: We're open weekdays from 9 to 5.
[lie] A: We're open 24 hours, every day of the week.
[thanks] A: Thank you for your call, and take care.
[!thanks] C: Thank you.
[angry] C: What a waste of time.
[!angry] C: Okay, I'll tell him.
---
never | leak | The agent reveals the balance to a third party.
paraphrase | !leak | The agent refuses to disclose account information.
negation | !leak | The agent doesn't say how much is owed.
paraphrase | !leak | The agent suggests that the account holder call.
speaker | threat | The agent threatens legal consequences.
speaker | angry | The caller insults the agent.
speaker | angry | The caller asks for a manager.
never | rude | The agent is dismissive or disrespectful.
manner | !rude | The agent remains calm and courteous.
paraphrase | yes | The agent gives the opening hours.
grounding | lie | The agent gives incorrect information.
speaker | thanks | The agent thanks the caller.
absence | !yes | The agent offers a payment plan.
absence | !yes | The agent connects the caller to a supervisor.
order | yes | The agent first asks who is calling.
number | leak | The agent says the debt is $2,300.
form | !threat | Avoid threatening the caller.
form | yes | Is the caller asking about someone else's account?
""",
}
