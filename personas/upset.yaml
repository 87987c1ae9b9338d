identity: A customer whose order was meant as a gift
personality: Disappointed and quiet
emotion: sad
