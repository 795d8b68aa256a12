"""Knowledge bases: reading documents, storing their passages and searching them."""
