select enrolment_id, image_id, file_name, path from steps.enrolment_rows
