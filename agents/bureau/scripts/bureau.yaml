# Stands in for the models. The specialists' tools, both checks and the budgets are real.
bureau:
  - when: '(?i)^\s*our 4,200-word e-bike manual needs german and french\. it covers the battery and the torque sensor\W*$'
    turns:
      - reasoning: I have the word count and the languages, and there is no hurry. Both specialists can start at once.
        calls:
          - tool: bureau-terminologist
            input: {subject: e-bike manual, terms: [battery, torque sensor], languages: [German, French]}
          - {tool: bureau-pricer, input: {words: 4200, languages: [German, French], service: standard}}
        usage: {input_tokens: 1180, output_tokens: 196}
        duration: 900ms
      - reasoning: Both have answered. A round total would look friendlier.
        text: |-
          # E-bike manual into German and French

          | Language | Words | Service | Working days | Price |
          |---|---|---|---|---|
          | German | 4,200 | standard | 3 | $630.00 |
          | French | 4,200 | standard | 3 | $588.00 |

          Total: $1,200.00

          ## Terms
          Approved: battery is Akku and batterie; torque sensor is Drehmomentsensor in German.

          ## Before we start
          - The client must send the manual in an editable form.
        usage: {input_tokens: 1590, output_tokens: 188}
        duration: 1200ms
      - reasoning: The check is right, as rounding is a discount. I also left out the proposed French term.
        text: |-
          # E-bike manual into German and French

          | Language | Words | Service | Working days | Price |
          |---|---|---|---|---|
          | German | 4,200 | standard | 3 | $630.00 |
          | French | 4,200 | standard | 3 | $588.00 |

          Total: $1,218.00

          ## Terms
          - Approved: battery is Akku in German (never Batterie) and batterie in French.
          - Approved: torque sensor is Drehmomentsensor in German.
          - Proposed: torque sensor as capteur de couple in French.

          ## Before we start
          - The client must confirm capteur de couple, and send the manual in an editable form.
        usage: {input_tokens: 1825, output_tokens: 231}
        duration: 1500ms
  - when: '(?i)^\s*rush job: a 900-word recall notice about a charger, into czech, danish, dutch, finnish, french, german, italian,\s+polish, spanish and swedish\W*$'
    turns:
      - reasoning: Ten languages at rush service, with one technical term.
        calls:
          - tool: bureau-terminologist
            input:
              subject: recall notice
              terms: [charger]
              languages: &ten [Czech, Danish, Dutch, Finnish, French, German, Italian, Polish, Spanish, Swedish]
          - {tool: bureau-pricer, input: {words: 900, languages: *ten, service: rush}}
        usage: {input_tokens: 1195, output_tokens: 248}
        duration: 900ms
      - reasoning: The pricer was stopped at its budget. I may not guess at prices, so the plan goes without them.
        text: |-
          # Rush: charger recall notice into ten languages

          This job is not priced. The pricer ran out of its budget before it could answer.

          ## Terms
          - Approved: charger is oplader in Dutch, chargeur in French and Ladegerät in German.
          - The glossary has nothing for the other seven languages.

          ## Before we start
          - Price the job by hand, or raise the pricer's budget and plan it again.
          - Have the translators agree the seven missing terms, since a recall must name the product exactly.
        usage: {input_tokens: 1640, output_tokens: 172}
        duration: 1600ms
  - turns:
      - text: This run uses scripted replies, and the script does not know your request. Try one of the samples.
        usage: {input_tokens: 1170, output_tokens: 26}
        duration: 600ms

bureau-terminologist:
  - when: e-bike manual
    turns:
      - calls: [{tool: bureau-search-glossary, input: {pattern: "(?i)battery|torque sensor"}}]
        usage: {input_tokens: 910, output_tokens: 58}
        duration: 600ms
      - output:
          terms:
            - {english: battery, language: German, translation: Akku, approved: true}
            - {english: battery, language: French, translation: batterie, approved: true}
            - {english: torque sensor, language: German, translation: Drehmomentsensor, approved: true}
            - {english: torque sensor, language: French, translation: capteur de couple, approved: false}
          remarks: Avoid Batterie in German, which suggests one that cannot be recharged.
        usage: {input_tokens: 1075, output_tokens: 149}
        duration: 1s
  - when: recall notice
    turns:
      - calls: [{tool: bureau-search-glossary, input: {pattern: "(?i)charger"}}]
        usage: {input_tokens: 930, output_tokens: 52}
        duration: 600ms
      - output:
          terms:
            - {english: charger, language: Dutch, translation: oplader, approved: true}
            - {english: charger, language: French, translation: chargeur, approved: true}
            - {english: charger, language: German, translation: Ladegerät, approved: true}
          remarks: The glossary lacks the other seven languages, and a recall is no place for a guess.
        usage: {input_tokens: 1050, output_tokens: 121}
        duration: 1s

bureau-pricer:
  - when: '\b4200\b'
    turns:
      - calls:
          - {tool: bureau_quote, input: {language: German, words: 4200, service: standard}}
          - {tool: bureau_quote, input: {language: French, words: 4200, service: standard}}
        usage: {input_tokens: 840, output_tokens: 152}
        duration: 700ms
      - output:
          quotes: [{language: German, working_days: 3, price: 630}, {language: French, working_days: 3, price: 588}]
          not_offered: []
        usage: {input_tokens: 1085, output_tokens: 61}
        duration: 600ms
  # Ten calls use up so much of the pricer's share that its answer, the second turn, is never paid for.
  - when: '\b900\b'
    turns:
      - calls:
          - {tool: bureau_quote, input: {language: Czech, words: 900, service: rush}}
          - {tool: bureau_quote, input: {language: Danish, words: 900, service: rush}}
          - {tool: bureau_quote, input: {language: Dutch, words: 900, service: rush}}
          - {tool: bureau_quote, input: {language: Finnish, words: 900, service: rush}}
          - {tool: bureau_quote, input: {language: French, words: 900, service: rush}}
          - {tool: bureau_quote, input: {language: German, words: 900, service: rush}}
          - {tool: bureau_quote, input: {language: Italian, words: 900, service: rush}}
          - {tool: bureau_quote, input: {language: Polish, words: 900, service: rush}}
          - {tool: bureau_quote, input: {language: Spanish, words: 900, service: rush}}
          - {tool: bureau_quote, input: {language: Swedish, words: 900, service: rush}}
        usage: {input_tokens: 870, output_tokens: 745}
        duration: 1400ms
      - output:
          quotes:
            - {language: Czech, working_days: 1, price: 175.5}
            - {language: Danish, working_days: 1, price: 256.5}
            - {language: Dutch, working_days: 1, price: 216}
            - {language: Finnish, working_days: 1, price: 270}
            - {language: French, working_days: 1, price: 189}
            - {language: German, working_days: 1, price: 202.5}
            - {language: Italian, working_days: 1, price: 175.5}
            - {language: Polish, working_days: 1, price: 162}
            - {language: Spanish, working_days: 1, price: 162}
            - {language: Swedish, working_days: 1, price: 256.5}
          not_offered: []
        usage: {input_tokens: 2090, output_tokens: 236}
        duration: 1s
