agent: course-helper
script: ../scripts/course-helper.yaml
inputs:
  - Why is the median better than the mean for salaries?
  - What is the interquartile range?
  - How large must a random sample be?
