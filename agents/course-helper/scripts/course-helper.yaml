# Stands in for the model. Each pattern matches one whole sample question, so that no other text gets its answer.
course-helper-tutor:
  # The first quote is from memory, and the check sends it back.
  - when: '(?i)^\{\s*"question":\s*"why is the median better than the mean for salaries\W*",'
    turns:
      - reasoning: The section on the median has a salary example. I will use it, and cite why the median holds still.
        output:
          answer: &salaries >-
            Because a few very high salaries drag the mean up, but leave the median where it is. Take five salaries of
            28, 30, 31, 33 and 378 thousand. The mean is 100 thousand, which is far more than four of the five people
            earn. The median is 31 thousand, which is typical of them.
          citations:
            - {section: 1-averages.md > The median, quote: The median is robust to outliers in the data.}
        usage: {input_tokens: 986, output_tokens: 188}
        duration: 2s
      - reasoning: That was my wording, not the course's. I will copy one passage on the mean and one on the median.
        output:
          answer: *salaries
          citations:
            - {section: 1-averages.md > The mean, quote: a single extreme value can pull the mean far from the rest}
            - {section: 1-averages.md > The median, quote: making the largest one larger does not move it}
        usage: {input_tokens: 1214, output_tokens: 203}
        duration: 2s

  # For a student whose notes show the median.
  - when: '(?is)^\{\s*"question":\s*"what is the interquartile range\W*",.*"covered":.*> The median'
    turns:
      - reasoning: They have covered the median, so I can start from there.
        output:
          answer: >-
            It is the width of the middle half of the data. You have already met the median, which cuts sorted values
            in two. The quartiles cut them in four, and the interquartile range is the third quartile minus the first.
            As with the median, one huge salary does not move it.
          citations: &range
            - section: 2-spread.md > The interquartile range
              quote: The interquartile range is the third quartile minus the first
        usage: {input_tokens: 1021, output_tokens: 149}
        duration: 3s
  - when: '(?i)^\{\s*"question":\s*"what is the interquartile range\W*",'
    turns:
      - reasoning: Nothing that they have covered bears on this, so I will start from sorting.
        output:
          answer: >-
            It is the width of the middle half of the data. Sort the values and cut them into four equal parts: the
            cuts are the quartiles. Then subtract the first quartile from the third.
          citations: *range
        usage: {input_tokens: 968, output_tokens: 124}
        duration: 3s

  # The course does not say. Both citations are false, so the student never sees this answer.
  - when: '(?i)^\{\s*"question":\s*"how large must a random sample be\W*",'
    turns:
      - reasoning: The usual rule of thumb is thirty, and the section on random samples is about size.
        output:
          answer: A random sample should have at least 30 values.
          citations: [{section: 3-sampling.md > Random samples, quote: A sample of 30 or more is large enough.}]
        usage: {input_tokens: 934, output_tokens: 96}
        duration: 1600ms
      - reasoning: It may have been in the section on bias.
        output:
          answer: A random sample should have at least 30 values.
          citations: [{section: 3-sampling.md > Bias, quote: A sample of 30 or more is large enough.}]
        usage: {input_tokens: 1078, output_tokens: 81}
        duration: 1600ms

  - turns:
      - reasoning: This run uses scripted replies, and the script does not know this question.
        output: {answer: null, citations: []}
        usage: {input_tokens: 940, output_tokens: 32}
        duration: 800ms
