resources: [../base]
# The name of a Service cannot start with a digit.
namePrefix: 1st-
