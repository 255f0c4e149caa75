# Stands in for the models. The taxi splits the panel three ways, after one misquotation. The fine goes two to one.
debate-literalist:
  - when: &taxi '(?i)"question": ?"\s*my train was cancelled at 21:30, so i took a 70 dollar taxi home\. can i claim it\W*"'
    turns:
      - reasoning: Rule 3 has two conditions, and the claim must meet one.
        output:
          quote: &rule-3 A taxi may be claimed after 22:00, or when no public transport is running.
          reasoning: 21:30 is before 22:00, and one cancelled train is not an end to public transport. Rule 3 is not met.
          verdict: refused
        usage: {input_tokens: 590, output_tokens: 124}
        duration: 1500ms
  - when: &fine '(?i)"question": ?"\s*i got a parking fine because a client meeting ran late\. can i claim it\W*"'
    turns:
      - reasoning: One rule names fines outright.
        output:
          quote: &rule-5 Alcohol and fines are never paid, whatever the occasion.
          reasoning: Rule 5 bars every fine, and makes no exception for one that work led to.
          verdict: refused
        usage: {input_tokens: 582, output_tokens: 88}
        duration: 1200ms
  - &unknown
    turns:
      - output:
          quote: ""
          reasoning: This run uses scripted replies, and the script does not know your question.
          verdict: unclear
        usage: {input_tokens: 580, output_tokens: 34}
        duration: 600ms

debate-pragmatist:
  - when: *taxi
    turns:
      - reasoning: The taxi rule is there so that nobody is left stranded.
        output:
          quote: A taxi may be claimed whenever a train is cancelled.
          reasoning: The train was cancelled, so rule 3 covers the taxi.
          verdict: allowed
        usage: {input_tokens: 594, output_tokens: 92}
        duration: 1100ms
      - reasoning: That was my gloss and not the text. My view really rests on rule 1.
        output:
          quote: &rule-1 Nobody should gain or lose money by travelling for work.
          reasoning: The claimant chose the train and lost it through no fault of theirs. By rule 1 they should not pay.
          verdict: allowed
        usage: {input_tokens: 730, output_tokens: 110}
        duration: 1200ms
  - when: *fine
    turns:
      - reasoning: The cost came from staying with a client.
        output:
          quote: *rule-1
          reasoning: Leaving the client to move the car would have served us worse. By rule 1 the cost should be ours.
          verdict: allowed
        usage: {input_tokens: 586, output_tokens: 102}
        duration: 1500ms
  - *unknown

debate-auditor:
  - when: *taxi
    turns:
      - reasoning: The claim does not say what else was running.
        output:
          quote: *rule-3
          reasoning: Rule 3 is met if that was the last service home, and the claim does not say whether it was.
          verdict: unclear
        usage: {input_tokens: 596, output_tokens: 112}
        duration: 1800ms
  - when: *fine
    turns:
      - reasoning: No further fact could change this.
        output:
          quote: *rule-5
          reasoning: It is a fine, so rule 5 applies. To pay it would mean paying one after any late meeting.
          verdict: refused
        usage: {input_tokens: 588, output_tokens: 94}
        duration: 1400ms
  - *unknown

debate-judge:
  - when: *taxi
    turns:
      - reasoning: One opinion assumes that there was another way home, and one that there was none. Neither knows.
        output:
          quote: *rule-3
          reasoning: >-
            It depends on whether a later train or bus would have got you home. If none would, rule 3 allows the taxi,
            so send the receipt and the cancellation notice. If one would, rule 1 does not help, since a general aim
            cannot override a rule made for this very case.
          verdict: unclear
        usage: {input_tokens: 850, output_tokens: 176}
        duration: 2s
