# Careful data analysis, for a capable model: a critic checks each result, and the best code is kept as skills.
planner:
  review: always
  instructions: With each figure, say how many rows it rests on and what was left out.
critic:
  instructions: Look for wrong columns, missing values that were dropped silently, and units that do not match.
skills: {save_score: 9}
workers:
  Coder:
    type: code
    timeout: 300
    instructions: Print the number of rows used beside each figure. Give charts a title and axis labels.
  Writer:
    type: llm
    description: Turns results into a short report for a reader who has not seen the data.
