# An illustration of the mechanism, and not clinical guidance.

actions:
  medication.order:
    executor: pharmacy
    summary: "{drug}, {dose_mg} mg, for patient {patient}"
    schema:
      type: object
      required: [patient, drug, dose_mg]
      additionalProperties: false
      properties:
        patient: {type: string, pattern: "^P-[0-9]+$"}
        drug: {enum: [spironolactone, amlodipine]}
        dose_mg: {type: number, exclusiveMinimum: 0, maximum: 100}

sources:
  potassium:
    title: the laboratory
    url: "https://lab.example.org/patients/{patient}/potassium"
    type: number
    max_age: 48h

rules:
  - name: physician
    title: A physician signs every order
    require: {physicians: 1}

  - name: potassium
    title: Potassium is under 5.0 mmol/L, measured within two days
    when: parameters.drug == "spironolactone"
    check: source.potassium < 5.0
    otherwise: deny
    if_not_evaluable: escalate
    require: {physicians: 1, pharmacists: 1}
