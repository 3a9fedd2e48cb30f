"""The NodePoolSet resource as pydantic models, and the CRD made from them."""
