from core.enhancement.nnsc_basic import enhance
