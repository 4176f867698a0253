import tensorflow as tf
from keras import ops

from tests.course.lessons.answers import Answers
from tfx_lib import training


def length(gradients):
    return ops.sqrt(sum(ops.sum(g**2) for g in gradients))


def by_hand(gradients):
    return [g / ops.maximum(length(gradients), 1.0) for g in gradients]


def by_factor(gradients):
    norm = tf.sqrt(tf.add_n([tf.reduce_sum(g * g) for g in gradients]))
    return [g * tf.where(norm > 1, 1 / norm, 1.0) for g in gradients]


def step(
    clip=by_hand,
    shift=lambda ids: (ids[:, :-1], ids[:, 1:]),
    measure=training.masked_loss,
    flag=True,
    convert=tf.convert_to_tensor,
    update=lambda optimizer, *both: optimizer.apply_gradients(zip(*both, strict=True)),
    report=lambda loss: loss,
):
    def answer(model, optimizer, source_ids, target_ids):
        decoder_ids, labels = shift(target_ids)
        with tf.GradientTape() as tape:
            loss = measure(labels, model([source_ids, decoder_ids], training=flag))
        parameters = model.trainable_variables
        update(optimizer, clip([convert(g) for g in tape.gradient(loss, parameters)]), parameters)
        return report(loss)

    return answer


def off_the_tape(model, optimizer, source_ids, target_ids):
    logits = model((source_ids, target_ids[:, :-1]), training=True)
    with tf.GradientTape() as tape:
        loss = training.masked_loss(target_ids[:, 1:], logits)
    optimizer.apply(by_hand(tape.gradient(loss, model.trainable_weights)), model.trainable_weights)
    return loss


def unpaired(model, optimizer, source_ids, target_ids):
    return model(source_ids, target_ids[:, :-1], training=True)


def unmasked(labels, logits):
    return ops.mean(ops.sparse_categorical_crossentropy(labels, logits, from_logits=True))


ANSWERS = {
    "training_step": Answers(
        right=[
            step(),
            step(by_factor),
            step(lambda gs: tf.clip_by_global_norm(gs, 1)[0], convert=lambda g: g),
        ],
        wrong=[
            (step(shift=lambda ids: (ids, ids)), "reads the whole target"),
            (step(shift=lambda ids: (ids[:, :-1],) * 2), "learn to copy"),
            (step(shift=lambda ids: (ids[:, 1:], ids[:, :-1])), "must start with <GO>"),
            (step(shift=lambda ids: (ids[:, :-1], ids)), "labels are the whole target"),
            (step(measure=lambda y, z: training.masked_loss(z, y)), "labels first"),
            (unpaired, "as one pair"),
            (step(flag=False), "without training=True"),
            (step(measure=unmasked), "counts the padding"),
            (step(report=lambda loss: None), "Return the loss"),
            (step(report=float), "cannot be compiled"),
            (off_the_tape, "inside the tape's block"),
            (step(update=lambda *_: None), "did not move"),
            (step(lambda gs: gs), "unclipped"),
            (step(lambda gs: [-g for g in by_hand(gs)]), "uphill"),
            (step(lambda gs: [g / length(gs) for g in gs]), "stretch short gradients"),
            (step(lambda gs: [tf.clip_by_norm(g, 1) for g in gs]), "each array by its own"),
            (step(lambda gs: [ops.clip(g, -1, 1) for g in gs]), "each number by itself"),
            (step(lambda gs: [g / ops.maximum(length(gs) ** 2, 1) for g in gs]), "square root"),
            (step(lambda gs: [g / ops.minimum(length(gs), 1) for g in gs]), "unclipped"),
            (step(lambda gs: [g / max(length(gs), 1) for g in gs]), "cannot be compiled"),
            (step(lambda gs: tf.clip_by_global_norm(gs, 1)), "two results"),
            (step(update=lambda o, *both: o.apply(zip(*both, strict=True))), "Do not zip"),
            (step(convert=lambda g: g), "through tf.convert_to_tensor"),
        ],
        borrowed=(lambda model, optimizer, *ids: training.Trainer(model).step(*ids, 1.0),),
    )
}
